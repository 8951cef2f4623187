# It needs an exported header.
NO_TIDY += experiments/pendulum/app.c
