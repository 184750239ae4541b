"""From YAML to a checked plan, in a straight line that `planner.draft_plan` walks once.

    read        yaml_file       a file         -> Section, which knows each key's line
    include     includes        and the others -> Document, with the command line laid over it
    substitute  substitution                   -> Steering, whose values have their constants filled in
    validate    validation                     -> the plug-ins, and the job's own settings
    order       order                          -> Steps
    plan        planner                        -> Plan, whose processors are configured

No stage calls an earlier one. Each notes its problems and goes on, so that one pass reports them all.
"""
