"""What every method works with: the job, its shortlist of candidates, and the collectors of answers."""
