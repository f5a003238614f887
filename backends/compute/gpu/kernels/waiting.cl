// How a member of a chain waits for the one before. This file comes before all of a chain's routines.

#define CHAINED 1
// Without `restrict`, loads cannot bypass the ordering between members.
#define restrict

typedef global uchar *Buffer;

// OpenCL 1.2 has no fence between work-groups. The portable forms hold only where caches are coherent. They are
// there so that chains can be tested on a CPU, whose compiler cannot take a barrier in each routine.
static inline uint acquire(volatile global uint *counter) {
#ifdef CHAIN_DP4A
    uint count;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
    return count;
#else
    return atomic_add(counter, 0);
#endif
}

static inline uint release(volatile global uint *counter) {
#ifdef CHAIN_DP4A
    uint count;
    asm volatile("atom.release.gpu.global.add.u32 %0, [%1], 1;" : "=r"(count) : "l"(counter) : "memory");
    return count;
#else
    return atomic_inc(counter);
#endif
}

// `groups` is 0 if the member before is known to have finished.
typedef struct {
    volatile global uint *counter;
    uint groups;
} Awaited;

static inline __attribute__((always_inline)) void await_member(Awaited awaited) {
#ifdef CHAIN_DP4A
    if (get_local_id(0) == 0 && awaited.groups)
        while (acquire(awaited.counter) < awaited.groups) {
        }
    barrier(CLK_GLOBAL_MEM_FENCE);
#else
    while (acquire(awaited.counter) < awaited.groups) {
    }
#endif
}
