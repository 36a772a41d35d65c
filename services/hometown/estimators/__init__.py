"""From B and ties to answers: the default estimator and the thesis's, behind one protocol."""
