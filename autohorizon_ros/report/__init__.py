"""`autohorizon report`: one HTML page that explains bags, trials and evaluations."""
