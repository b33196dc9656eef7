"""The ``ik-som`` command: one module a subcommand, each importing its work only when it runs."""
