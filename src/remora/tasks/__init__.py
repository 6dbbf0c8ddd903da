"""A piece of work over many agents, in five phases: init, specify, plan, implement and complete."""
