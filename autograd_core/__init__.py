"""Arrays and calculus."""
