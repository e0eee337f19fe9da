/* The intrinsics of instructions that work on the system's state, or on fixed sets of registers. Nothing is gained by
 * selecting them, so each is a line of inline assembly. system.isa and amx.isa have the rows that assemble it. */
#include "target/x86_64/x86.h"

/* An intrinsic's name after "llvm.x86.", its text and its constraints. The last two are written as in LLVM's `asm`.
 * Each ends in a zero, so that the table is one string with no pointers. */
#define ROW(name, text, constraints) name "\0" text "\0" constraints "\0"

/* These take the mnemonic, which is also the intrinsic's name or the start of it. */
#define BARE(name) ROW(name, name, "")
#define AT_ADDRESS(name) ROW(name, name " ($0)", "r")
#define WITH_STATE(name) ROW(name, name " ($0)", "r,{dx},{ax}") ROW(name "64", name "64 ($0)", "r,{dx},{ax}")
#define READS_BASE(name) ROW(name ".32", name " $0", "=r") ROW(name ".64", name " $0", "=r")
#define WRITES_BASE(name) ROW(name ".32", name " $0", "r") ROW(name ".64", name " $0", "r")
#define UPDATES(name) ROW(name "32", name " $1, ($0)", "r,r") ROW(name "64", name " $1, ($0)", "r,r")
#define WRITES_SHADOW(name) ROW(name, name " $0, ($1)", "r,r")
#define WAITS(name) ROW(name, name " $1", "={@ccc},r,{dx},{ax}")
#define ENQUEUES(name) ROW(name, name " ($2), $1", "={@ccz},r,r")
#define ON_BLOCK(name) ROW(name, name " ($3), $1", "={@ccz},=x,1,r")
#define ON_EIGHT_BLOCKS(name) \
    ROW(name, name " ($9)", "={@ccz},={xmm0},={xmm1},={xmm2},={xmm3},={xmm4},={xmm5},={xmm6},={xmm7},r,1,2,3,4,5,6,7,8")
#define INTERSECTS(lanes, bits) \
    ROW("avx512.vp2intersect." lanes bits, "vp2intersect" lanes " $3, $2, $0", "={k2},={k3},v,v")
#define LOADS_SHARED(mode) ROW("movrs" mode, "movrs ($1), $0", "=r,r")
#define LOADS_TILE(name) ROW(name "64", name " ($1,$2), %tmm${0:c}", "i,r,r")
#define TILE_PRODUCT(name) ROW(name, name " %tmm${2:c}, %tmm${1:c}, %tmm${0:c}", "i,i,i")

/* Joins edx and eax in rax. */
#define JOIN "; shlq $$32, %rdx; orq %rdx, %rax"

/* clang-format off */
static const char intrinsics[] =
    /* Registers */
    ROW("mmx.emms", "emms", "")
    ROW("flags.read.u64", "pushfq; popq $0", "=r")
    ROW("flags.write.u64", "pushq $0; popfq", "r")
    READS_BASE("rdfsbase") READS_BASE("rdgsbase") WRITES_BASE("wrfsbase") WRITES_BASE("wrgsbase")
    ROW("rdpid", "rdpid ${0:q}", "=r")
    ROW("rdpmc", "rdpmc" JOIN, "={ax},{cx},~{dx}")
    ROW("rdpru", "rdpru" JOIN, "={ax},{cx},~{dx}")
    ROW("rdpkru", "xorl %ecx, %ecx; rdpkru", "={ax},~{cx},~{dx}")
    ROW("wrpkru", "xorl %ecx, %ecx; xorl %edx, %edx; wrpkru", "{ax},~{cx},~{dx}")
    ROW("urdmsr", "urdmsr $1, $0", "=r,r")
    ROW("uwrmsr", "uwrmsr $1, $0", "r,r")
    ROW("xsetbv", "xsetbv", "{cx},{dx},{ax}")
    AT_ADDRESS("fxsave") AT_ADDRESS("fxsave64") AT_ADDRESS("fxrstor") AT_ADDRESS("fxrstor64")
    WITH_STATE("xsave") WITH_STATE("xsavec") WITH_STATE("xsaveopt") WITH_STATE("xsaves")
    WITH_STATE("xrstor") WITH_STATE("xrstors")

    /* The shadow stack */
    ROW("rdsspd", "rdsspd $0", "=r,0")
    ROW("rdsspq", "rdsspq $0", "=r,0")
    ROW("incsspd", "incsspd $0", "r")
    ROW("incsspq", "incsspq $0", "r")
    AT_ADDRESS("rstorssp") AT_ADDRESS("clrssbsy") BARE("saveprevssp") BARE("setssbsy")
    WRITES_SHADOW("wrssd") WRITES_SHADOW("wrssq") WRITES_SHADOW("wrussd") WRITES_SHADOW("wrussq")

    /* Transactions, waiting, interrupts and tracing */
    ROW("xbegin", "movl $$-1, %eax; xbegin 1f; 1:", "={ax}")
    ROW("xabort", "xabort $0", "i")
    ROW("xtest", "xtest", "={@ccnz}")
    BARE("xend") BARE("xsusldtrk") BARE("xresldtrk") BARE("serialize")
    WAITS("tpause") WAITS("umwait")
    ROW("umonitor", "umonitor $0", "r")
    ROW("monitorx", "monitorx", "{ax},{cx},{dx}")
    ROW("mwaitx", "mwaitx", "{cx},{ax},{bx}")
    BARE("clui") BARE("stui")
    ROW("testui", "testui", "={@ccc}")
    ROW("senduipi", "senduipi $0", "r")
    ROW("ptwrite32", "ptwrite $0", "r")
    ROW("ptwrite64", "ptwrite $0", "r")

    /* Caches and memory */
    BARE("wbinvd") BARE("wbnoinvd") AT_ADDRESS("cldemote")
    ROW("clzero", "clzero", "{ax}")
    ROW("invpcid", "movl $0, %eax; invpcid ($1), %rax", "r,r,~{ax}")
    ROW("prefetchrs", "prefetchrst2 ($0)", "r")
    ROW("directstore32", "movdiri $1, ($0)", "r,r")
    ROW("directstore64", "movdiri $1, ($0)", "r,r")
    ROW("movdir64b", "movdir64b ($1), $0", "r,r")
    ENQUEUES("enqcmd") ENQUEUES("enqcmds")
    UPDATES("aadd") UPDATES("aand") UPDATES("aor") UPDATES("axor")
    LOADS_SHARED("qi") LOADS_SHARED("hi") LOADS_SHARED("si") LOADS_SHARED("di")

    /* Key Locker */
    ROW("loadiwkey", "loadiwkey $2, $1", "{xmm0},x,x,{ax}")
    ROW("encodekey128", "encodekey128 $7, $0", "=r,={xmm0},={xmm1},={xmm2},={xmm4},={xmm5},={xmm6},r,1")
    ROW("encodekey256", "encodekey256 $8, $0", "=r,={xmm0},={xmm1},={xmm2},={xmm3},={xmm4},={xmm5},={xmm6},r,1,2")
    ON_BLOCK("aesenc128kl") ON_BLOCK("aesdec128kl") ON_BLOCK("aesenc256kl") ON_BLOCK("aesdec256kl")
    ON_EIGHT_BLOCKS("aesencwide128kl") ON_EIGHT_BLOCKS("aesdecwide128kl")
    ON_EIGHT_BLOCKS("aesencwide256kl") ON_EIGHT_BLOCKS("aesdecwide256kl")

    /* A pair of masks */
    INTERSECTS("d", ".128") INTERSECTS("d", ".256") INTERSECTS("d", ".512")
    INTERSECTS("q", ".128") INTERSECTS("q", ".256") INTERSECTS("q", ".512")

    /* AMX, on tiles that are named by their numbers */
    AT_ADDRESS("ldtilecfg") AT_ADDRESS("sttilecfg") BARE("tilerelease")
    ROW("tilezero", "tilezero %tmm${0:c}", "i")
    ROW("tilestored64", "tilestored %tmm${0:c}, ($1,$2)", "i,r,r")
    LOADS_TILE("tileloadd") LOADS_TILE("tileloaddt1") LOADS_TILE("tileloaddrs") LOADS_TILE("tileloaddrst1")
    TILE_PRODUCT("tdpbssd") TILE_PRODUCT("tdpbsud") TILE_PRODUCT("tdpbusd") TILE_PRODUCT("tdpbuud")
    TILE_PRODUCT("tdpbf16ps") TILE_PRODUCT("tdpfp16ps") TILE_PRODUCT("tmmultf32ps")
    TILE_PRODUCT("tcmmimfp16ps") TILE_PRODUCT("tcmmrlfp16ps")
    TILE_PRODUCT("tdpbf8ps") TILE_PRODUCT("tdpbhf8ps") TILE_PRODUCT("tdphbf8ps") TILE_PRODUCT("tdphf8ps");
/* clang-format on */

bool x86_intrinsic_assembly(Text name, InlineAsm *assembly) {
    if (!text_strip(&name, "llvm.x86.")) return false;
    Text rest = {intrinsics, sizeof intrinsics - 1};
    while (rest.size) {
        Text candidate = text_split(&rest, '\0');
        Text text = text_split(&rest, '\0');
        Text constraints = text_split(&rest, '\0');
        if (!text_equal(name, candidate)) continue;
        *assembly = (InlineAsm){.text = text, .constraints = constraints};
        return true;
    }
    return false;
}
