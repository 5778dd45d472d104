"""preview_edit and commit_edit."""
