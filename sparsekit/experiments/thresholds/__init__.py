"""Find where a solver reaches a success rate, with trials placed where they tell the most."""
