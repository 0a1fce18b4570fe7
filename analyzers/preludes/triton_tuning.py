"""Triton's autotuner and heuristics, as source that gradvet interprets, so that projects can subclass them.

Nothing is timed. An evaluation takes one configuration, and probes vary which.
"""

import triton


class Config:
    def __init__(self, kwargs, num_warps=4, num_stages=3, num_ctas=1, maxnreg=None, pre_hook=None, **others):
        self.kwargs = kwargs
        self.num_warps, self.num_stages, self.num_ctas = num_warps, num_stages, num_ctas
        self.maxnreg, self.pre_hook = maxnreg, pre_hook

    def all_kwargs(self):
        return {**self.kwargs, "num_warps": self.num_warps, "num_stages": self.num_stages}


class KernelInterface:
    def __getitem__(self, grid):
        return lambda *args, **kwargs: self.run(*args, grid=grid, warmup=False, **kwargs)


class Heuristics(KernelInterface):
    def __init__(self, fn, arg_names, values):
        self.fn, self.arg_names, self.values = fn, arg_names, values

    def run(self, *args, **kwargs):
        given = {**dict(zip(self.arg_names, args, strict=False)), **kwargs}
        for name, rule in self.values.items():
            given[name] = kwargs[name] = rule(given)
        return self.fn.run(*args, **kwargs)


class Autotuner(KernelInterface):
    def __init__(
        self,
        fn,
        arg_names,
        configs,
        key,
        reset_to_zero,
        restore_value,
        pre_hook=None,
        post_hook=None,
        prune_configs_by=None,
        **timing,
    ):
        self.fn, self.arg_names, self.keys, self.cache = fn, arg_names, key, {}
        self.configs = configs or [Config({})]
        self.reset_to_zero, self.restore_value = list(reset_to_zero or ()), list(restore_value or ())
        self.user_defined_pre_hook, self.user_defined_post_hook = pre_hook is not None, post_hook is not None
        self.early_config_prune = (prune_configs_by or {}).get("early_config_prune")

    def run(self, *args, **kwargs):
        self.nargs = dict(zip(self.arg_names, args, strict=False))
        given, configs = {**self.nargs, **kwargs}, self.configs
        if len(configs) > 1:
            if self.early_config_prune:
                configs = self.early_config_prune(configs, self.nargs, **kwargs)
            # Timing leaves these zeroed, and puts back those in `restore_value`.
            for name in self.reset_to_zero:
                if given[name] is not None:
                    given[name].data.zero_()
        self.best_config = config = triton.runtime._chosen(list(configs))
        if config.pre_hook is not None:
            config.pre_hook({**given, **config.all_kwargs()})
        return self.fn.run(*args, **kwargs, **config.all_kwargs())


def autotune(configs, key, prune_configs_by=None, reset_to_zero=None, restore_value=None, **others):
    return lambda fn: Autotuner(
        fn, fn.arg_names, configs, key, reset_to_zero, restore_value, prune_configs_by=prune_configs_by
    )


def heuristics(values):
    return lambda fn: Heuristics(fn, fn.arg_names, values)
