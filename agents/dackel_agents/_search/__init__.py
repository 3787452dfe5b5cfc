"""Looking ahead in sampled games."""
