// Runs several dependent launches, its members, as one. `routines.py` puts their code before this file.
//
// A work-group draws a ticket, which names its member and its place there, and waits until the member before
// has finished. Whatever it waits for drew an earlier ticket and so is running already: there is no deadlock.
// `counters` has the next ticket, then each member's finished groups, in separate cache lines. `records` has
// RECORD_WORDS for each member: the number of its routine, and then its arguments.

#define COUNTER(number) (counters + COUNTER_PITCH * (number))
#define ROLLED _Pragma("unroll 1")

// `awaited` is the number of work-groups of the member before.
typedef struct __attribute__((aligned(16))) {
    uint member, place, awaited, unused;
} Ticket;

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void chain(
    volatile global uint *counters, global const Ticket *tickets, global const uint *records,
    const uint members, const uint last_groups, BUFFER_PARAMETERS) {
    local Scratch scratch;
    local Ticket ticket;
    local uint record[RECORD_WORDS] __attribute__((aligned(16)));
    local Buffer buffers[BUFFERS];
    const uint item = get_local_id(0);
    if (item == 0) {
        ticket = tickets[atomic_inc(COUNTER(0))];
        LIST_BUFFERS
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // The first work items fetch the record, while the last one looks whether there is any need to wait.
    const uint member = ticket.member, place = ticket.place;
    ROLLED for (uint word = item; word < RECORD_WORDS; word += GROUP_SIZE)
        record[word] = records[member * RECORD_WORDS + word];
    if (item == GROUP_SIZE - 1 && (!member || acquire(COUNTER(member)) == ticket.awaited)) ticket.awaited = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    const Awaited awaited = {COUNTER(member), ticket.awaited};
    switch (record[0]) { RUN_ROUTINES }

    barrier(CLK_GLOBAL_MEM_FENCE);
    if (item == 0 && release(COUNTER(member + 1)) + 1 == last_groups && member + 1 == members)
        ROLLED for (uint number = 0; number <= members; number++) *COUNTER(number) = 0;
}
