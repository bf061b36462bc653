/* What a volume that decode_nifti makes is to the others of its sample. */
#ifndef STOKER_OPERATORS_VOLUME_SCAN_ROLES_H
#define STOKER_OPERATORS_VOLUME_SCAN_ROLES_H

#include <stoker/operator.h>

/* Unless set_role has said otherwise, a volume with a usual name for labels is a mask, and one that
 * is fitted to another's affine follows that other. */
stoker_binding scan_role(const stoker_setup *setup, const char *name, const char *affine);
/* Makes a new affine follow the volume, or the scan that the volume follows. Fails if that scan is
 * turned otherwise, since no shared affine would then fit the two together. */
stoker_status scan_bind_affine(stoker_setup *setup, const stoker_binding *role, const char *affine,
                               stoker_error **error);

#endif
