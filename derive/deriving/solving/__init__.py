"""The solver of optimisation problems: `solver.solve` finds a plan, and `writing.write_plan` sets it out on a page."""
