"""Users, roles and what they allow."""
