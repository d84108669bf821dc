"""What importing scores and importing preferences share."""
