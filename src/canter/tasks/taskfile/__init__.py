"""Tasks that are data: a TOML file beside a robot's model.

`schema` says what a file may hold, and `bundle` reads one with everything that it names. `rig`
fits it to the model, and `task` makes of that a task like any other.
"""
