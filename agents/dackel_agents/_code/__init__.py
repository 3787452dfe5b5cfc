"""Users' code: reading and loading it, sending it along, and naming it when it fails."""
