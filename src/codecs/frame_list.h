/* The bytes in which a reader hands decode_video a clip that is stored as separate pictures: this
 * mark, and then each picture's file after its length, for span_take_sized(). */
#ifndef STOKER_CODECS_FRAME_LIST_H
#define STOKER_CODECS_FRAME_LIST_H

#define FRAME_LIST_MARK "STOKERFRAMES"

#endif
