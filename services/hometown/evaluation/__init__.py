"""How good the answers are for users whose homes were held back."""
