// Runs several dependent kernels, its MEMBERS, in one launch. `chains.py` puts them before this file. ENDS
// lists the number of work-groups up to the end of each.
//
// A work-group draws a ticket, which names its member and its place there, and waits until the member before
// has finished. Whatever it waits for drew an earlier ticket and so is running already: there is no deadlock.
// `counters` has the next ticket, then each member's finished groups, in separate cache lines.

#define COUNTER(number) (counters + COUNTER_PITCH * (number))

// OpenCL 1.2 has no fence between work-groups. The portable forms hold only where caches are coherent.
static inline uint acquire(volatile global uint *counter) {
#ifdef DOT_DP4A
    uint count;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
    return count;
#else
    return atomic_add(counter, 0);
#endif
}

static inline uint release(volatile global uint *counter) {
#ifdef DOT_DP4A
    uint count;
    asm volatile("atom.release.gpu.global.add.u32 %0, [%1], 1;" : "=r"(count) : "l"(counter) : "memory");
    return count;
#else
    return atomic_inc(counter);
#endif
}

constant uint ends[MEMBERS + 1] = {0, ENDS};

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void chain(volatile global uint *counters,
                                                                          CHAIN_PARAMETERS) {
    local Scratch scratch;
    local uint drawn_member, drawn_place;
    if (get_local_id(0) == 0) {
        const uint ticket = atomic_inc(COUNTER(0));
        uint own = 0;
        while (ticket >= ends[own + 1]) own++;
        drawn_member = own, drawn_place = ticket - ends[own];
        if (own)
            while (acquire(COUNTER(own)) < ends[own] - ends[own - 1]) {
            }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    const uint member = drawn_member, place = drawn_place;
    switch (member) { RUN_MEMBERS }

    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        const uint finished = release(COUNTER(member + 1)) + 1;
        if (member == MEMBERS - 1 && finished == ends[MEMBERS] - ends[MEMBERS - 1])
            for (int number = 0; number <= MEMBERS; number++) *COUNTER(number) = 0;
    }
}
