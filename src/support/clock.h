/* Timing the passes. */
#pragma once

/* Sets `clock` to the present time, and returns the seconds since it was last set. */
double lap(double *clock);
