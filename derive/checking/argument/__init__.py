"""Follow a document's argument: decide what each relation sign is for, and remember what it gives."""
