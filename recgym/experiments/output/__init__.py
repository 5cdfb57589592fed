"""Results as people read and keep them: tables, charts, stored runs and their reports."""
