"""One repository with one pull request, behaving as GitHub's documentation says. `server` serves it."""

import base64
import itertools
import re
import subprocess

BOT = "github-actions[bot]"
NUMBER = 7


class Rejected(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class Hub:
    def __init__(self, repo):
        self.repo = repo
        self.base = self.head = repo.git("rev-parse", "HEAD")
        #: The base branch's tip, once it has moved on from `base`.
        self.tip = None
        self.body = ""
        self.status_names = []
        self.roles = {"admin": "admin", "writer": "write", "triager": "triage", "author": "read"}
        self.known_labels = ["gradvet", "gradvet:deep", "gradvet:skip", "Operator", "needs work", "automerge"]
        self.labels, self.events, self.reviews, self.reactions, self.statuses = [], [], [], [], []
        self.comments = {"issues": [], "pulls": []}
        self.other_pulls = {}
        #: Whose token it is.
        self.login = BOT
        self.without_patch = set()
        self._ids = itertools.count(100)

    def push(self, files, *options):
        self.head = self.repo.commit(files, *options)

    def label(self, name, by):
        self.labels.append(name)
        self.events.append({"event": "labeled", "label": {"name": name}, "actor": user(by)})

    def comment(self, body, by, place="issues", **fields):
        if len(body) > 65_536:
            raise Rejected(422, "Body is too long")
        self.comments[place].append({"id": next(self._ids), "body": body, "user": user(by), **fields})
        return self.comments[place][-1]

    def said(self, place):
        return [comment["body"] for comment in self.comments[place] if comment["user"]["login"] == self.login]

    def pull(self):
        return {
            "number": NUMBER,
            "state": "open",
            "title": "Add an operator",
            "body": self.body or None,
            "user": user("author"),
            "labels": [{"name": name} for name in self.labels],
            "head": {"sha": self.head, "ref": "topic", "repo": {"full_name": "fork/r"}},
            "base": {"sha": self.base, "ref": "main", "repo": {"full_name": "o/r"}},
        }

    def files(self, head):
        listed = []
        for section in self.repo.git("diff", "-M", f"{self.base}...{head}").split("diff --git ")[1:]:
            header, marker, patch = section.partition("\n@@ ")
            old, new = re.match(r"a/(.*) b/(.*)", header).groups()
            listed.append({"filename": new} | ({"previous_filename": old} if old != new else {}))
            if marker:
                listed[-1]["patch"] = "@@ " + patch
        return listed

    def answer(self, method, path, query, body):
        for verb, pattern, handler in ROUTES:
            if verb == method and (match := re.fullmatch(pattern, path.removeprefix("/repos/o/r"))):
                return handler(self, *match.groups(), **query, **(body or {}))
        raise Rejected(404, "Not Found")


ROUTES = []


def route(method, pattern):
    return lambda handler: ROUTES.append((method, pattern, handler))


def found(value):
    if value is None:
        raise Rejected(404, "Not Found")
    return value


def find_comment(hub, place, number):
    return found(next((comment for comment in hub.comments[place] if comment["id"] == int(number)), None))


@route("GET", "/user")
def get_user(hub):
    if hub.login.endswith("[bot]"):
        raise Rejected(403, "Resource not accessible by integration")
    return user(hub.login)


@route("GET", r"/pulls/(\d+)")
def get_pull(hub, number):
    return hub.pull() if int(number) == NUMBER else found(hub.other_pulls.get(int(number)))


@route("GET", "/pulls")
def list_pulls(hub, state, head):
    return [hub.pull()] if (state, head) == ("open", "fork:topic") else []


@route("GET", f"/pulls/{NUMBER}/files")
def list_files(hub):
    files = hub.files(hub.head)[:3000]
    return [
        {"filename": file["filename"]} if file["filename"] in hub.without_patch else file for file in files
    ]


@route("GET", r"/compare/(\w+)\.\.\.(\w+)")
def compare(hub, base, head):
    return {"merge_base_commit": {"sha": hub.repo.git("merge-base", base, head)}}


@route("GET", "/git/ref/heads/main")
def get_tip(hub):
    return {"object": {"sha": hub.tip or hub.base}}


@route("GET", "/contents/(.+)")
def get_contents(hub, path, ref):
    try:
        text = hub.repo.git("show", f"{ref}:{path}")
    except subprocess.CalledProcessError:
        raise Rejected(404, "Not Found") from None
    return {"type": "file", "encoding": "base64", "content": base64.encodebytes(text.encode()).decode()}


@route("GET", "/collaborators/(.+)/permission")
def get_permission(hub, login):
    role = found(hub.roles.get(login))
    return {"permission": "read" if role == "triage" else role, "role_name": role, "user": user(login)}


@route("GET", f"/(issues|pulls)/{NUMBER}/comments")
def list_comments(hub, place):
    return hub.comments[place]


@route("POST", f"/issues/{NUMBER}/comments")
def add_comment(hub, body):
    return hub.comment(body, hub.login)


@route("PATCH", r"/(issues|pulls)/comments/(\d+)")
def edit_comment(hub, place, number, body):
    if len(body) > 65_536:
        raise Rejected(422, "Body is too long")
    find_comment(hub, place, number)["body"] = body
    return find_comment(hub, place, number)


@route("DELETE", r"/(issues|pulls)/comments/(\d+)")
def delete_comment(hub, place, number):
    hub.comments[place].remove(find_comment(hub, place, number))


@route("POST", r"/(issues|pulls)/comments/(\d+)/reactions")
def react(hub, place, number, content):
    hub.reactions.append((find_comment(hub, place, number)["id"], content))
    return {"content": content}


@route("POST", f"/pulls/{NUMBER}/reviews")
def add_review(hub, commit_id, event, body, comments):
    patches = {file["filename"]: file.get("patch", "") for file in hub.files(commit_id)}
    for comment in comments:
        first, last = comment.get("start_line", comment["line"]), comment["line"]
        hunks = re.findall(r"^@@ \S+ \+(\d+),?(\d*) @@", patches.get(comment["path"], ""), re.MULTILINE)
        inside = any(int(start) <= first and last < int(start) + int(count or 1) for start, count in hunks)
        bad_range = "start_line" in comment and (first >= last or "start_side" not in comment)
        if not inside or bad_range or len(comment["body"]) > 65_536:
            raise Rejected(422, "Unprocessable Entity")
    hub.reviews.append({"commit_id": commit_id, "event": event, "body": body, "comments": comments})
    for comment in comments:
        hub.comment(by=hub.login, place="pulls", **comment)
    return {"id": len(hub.reviews)}


@route("GET", "/labels")
def list_labels(hub):
    return [{"name": name} for name in hub.known_labels]


@route("POST", f"/issues/{NUMBER}/labels")
def add_labels(hub, labels):
    for name in labels:
        if name not in hub.labels:
            hub.label(name, hub.login)
    return [{"name": name} for name in hub.labels]


@route("DELETE", f"/issues/{NUMBER}/labels/(.+)")
def remove_label(hub, name):
    hub.labels.remove(found(name if name in hub.labels else None))


@route("GET", f"/issues/{NUMBER}/events")
def list_events(hub):
    return hub.events


@route("GET", r"/commits/(\w+)/statuses")
def list_statuses(hub, commit):
    named = zip(hub.statuses, hub.status_names, strict=True)
    return [{"context": name, "state": state} for (sha, state), name in named if sha == commit][::-1]


@route("POST", r"/statuses/(\w+)")
def add_status(hub, commit, state, description, context, **rest):
    if len(description) > 140:
        raise Rejected(422, "Description is too long")
    hub.statuses.append((commit, state))
    hub.status_names.append(context)
    return {"state": state}
