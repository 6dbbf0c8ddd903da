"""What each Python file's references mean across the project, and which of them provably fail. No I/O."""
