"""The compiled rules. They know no framework, draw nothing and trust their input."""
