"""The language server, which checks a document as it is typed."""
