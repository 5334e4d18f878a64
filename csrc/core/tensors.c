/* Tells tensors what a command is about to do with their memory. */
#include "core/tensors.h"

#include "core/allocation.h"
#include "core/interpreter.h"

/* 1 or 0, or -1 for a failure. Nothing is known of a kernel that was built from its binary. */
static int command_writes(const numba_rt_command *command, size_t memory)
{
    if (command->kind != NUMBA_RT_LAUNCH)
        return memory == 0; /* a copy's destination, or what is filled */
    numba_rt_program *program = command->launch.kernel->program;
    return program ? rt_python.program_writes(program, (int64_t)memory) : 1;
}

int rt_tell_tensors(const numba_rt_command *command)
{
    int count = 0;
    for (size_t i = 0; command->kind != NUMBA_RT_BARRIER && i < command->memory_count; i++) {
        if (!rt_allocation_of(command->memory[i])->tensor)
            continue;
        int is_written = command_writes(command, i);
        if (is_written < 0 || rt_python.use_tensor(command->memory[i], is_written) < 0)
            return -1;
        count++;
    }
    return count;
}

int rt_tell_tensor(const NRT_MemInfo *meminfo, bool writes)
{
    return rt_allocation_of(meminfo)->tensor ? rt_python.use_tensor(meminfo, writes) : 0;
}
