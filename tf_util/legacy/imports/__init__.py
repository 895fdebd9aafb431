"""The import machinery that shims are built on. It knows no particular library."""
