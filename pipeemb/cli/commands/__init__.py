"""One module for each command, which it names `command`. Heavy imports go inside the function."""
