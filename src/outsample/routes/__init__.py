"""From candidates to held-out predictions. Refitting defines them; a route is only quicker."""
