#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Asks for huge pages for what this process allocates from now on. It is only a hint. */
void use_huge_heap(void);

#ifdef __cplusplus
}
#endif
