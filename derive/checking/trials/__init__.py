"""Test one question: find a way of posing it that holds, or record how it fails and what was guessed on the way."""
