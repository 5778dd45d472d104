"""list_routines and run_routine."""
