"""The record of what each test ran, and the choice of tests that follows from it."""
