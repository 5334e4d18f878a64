/* Python's side of core/ctrl_c.h. core/interpreter.h gives the callbacks' contracts. */
#ifndef RT_PYTHON_CTRL_C_H
#define RT_PYTHON_CTRL_C_H

#include "python/common.h"

/* Fails with a Python exception. */
int rt_ctrl_c_init(void);
bool rt_take_ctrl_c(bool *has_default_handler);
int rt_handle_ctrl_c(bool must_fail);
bool rt_failed_with_ctrl_c(void);

#endif
