/* Writes steps, devices, gaps or events, with stacked bars and a legend on a terminal. */
#pragma once

#include "xstep/report/results.h"

/* Writes the rows of results->view. */
MUST_CHECK int views_write(struct cli *cli, struct results *results);
