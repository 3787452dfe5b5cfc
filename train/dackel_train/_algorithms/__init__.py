"""The learners, and the contract through which a run drives any of them."""
