"""Messages, events, usage and errors: frozen structs whose JSON is the wire and file format."""
