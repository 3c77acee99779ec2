"""Users' jobs: formulas that we run from Python, each as one op of `benches/job_ops.py`."""
