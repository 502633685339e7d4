"""What a check can report: problems, the results of gates, pictures, and how sure a direction is."""
