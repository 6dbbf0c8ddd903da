"""Who calls whom across the project, and which calls must fail. Each language's linker does the resolving."""
