"""What the words around the formulas say: facts about names, and the part that each formula plays."""
