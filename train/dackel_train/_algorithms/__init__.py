"""The contract between a run and its learner, and the learners that keep it."""
