"""Upper bounds on residuals, from the facts that μ and f state. No residual is computed here."""
