/* What the combiner's rules may ask about a value. The prover takes these answers on trust, as premises.rules states
 * them. */
#include "combine/graph.h"

int64_t known_zeros(const Function *function, Value value) { return (int64_t)zero_bits(function, value); }
int64_t has_one_use(const Function *function, Value value) { return node_of(function->graph, value)->uses == 1; }
int64_t feeds_phi(const Function *function, Value value) { return node_of(function->graph, value)->feeds_phi; }
int64_t is_exact(const Function *function, Value value) { return inst_of(function, value)->flags & INST_EXACT; }
int64_t folds_offsets(const Function *function) { return target_of(function)->costs->folds_index(0, true, 1); }
int64_t addresses_fit_words(const Function *function) { return function->address_type == TYPE_I32; }
int64_t is_fixed(const Function *function, Value value) { return inst_of(function, value)->op == OP_CONST; }
