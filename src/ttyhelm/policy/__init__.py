"""Who is asking, and what they may do: a command in, a verdict out. Only `files` and `catalog` do I/O.

A line is parsed into the commands that it would run (`syntax`), and each is opened up where it runs another
(`wrappers`). What is known of each program (`catalog`, from the data in `programs/`) gives its effect
(`classify`). A policy decides by that effect and by its rules (`rules`), and the strictest answer wins.
"""
