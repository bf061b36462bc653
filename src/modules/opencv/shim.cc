/* The only file that sees OpenCV. */
#include "shim.h"

#include <exception>
#include <new>
#include <opencv2/imgproc.hpp>

#include "one_thread.h"

static int depth_of(stoker_dtype dtype)
{
    switch (dtype) {
    case STOKER_UINT16:
        return CV_16U;
    case STOKER_INT16:
        return CV_16S;
    case STOKER_FLOAT32:
        return CV_32F;
    case STOKER_FLOAT64:
        return CV_64F;
    default:
        return CV_8U;
    }
}

static cv::Mat view(const packed_picture *picture)
{
    return cv::Mat(picture->height, picture->width,
                   CV_MAKETYPE(depth_of(picture->dtype), picture->channels), picture->data);
}

template <typename Work> static stoker_status in_loop(stoker_error **error, const Work &work)
{
    try {
        cv::parallel_for_(cv::Range(0, 1), [&](const cv::Range &) { work(); });
        return STOKER_OK;
    } catch (const std::bad_alloc &) {
        return stoker_fail(error, STOKER_NO_MEMORY, "out of memory");
    } catch (const cv::Exception &failure) {
        return failure.code == cv::Error::StsNoMem
                   ? stoker_fail(error, STOKER_NO_MEMORY, "out of memory")
                   : stoker_fail(error, STOKER_BAD_SAMPLE, "OpenCV failed: %s",
                                 failure.err.c_str());
    } catch (const std::exception &failure) {
        return stoker_fail(error, STOKER_BAD_SAMPLE, "OpenCV failed: %s", failure.what());
    } catch (...) {
        return stoker_fail(error, STOKER_BAD_SAMPLE, "OpenCV failed, and gave no reason");
    }
}

void opencv_in_loop(void (*work)(void))
{
    in_loop(nullptr, work);
}

template <typename Work> static stoker_status guarded(stoker_error **error, const Work &work)
{
    one_thread_enter();
    stoker_status status = in_loop(error, work);
    one_thread_leave();
    return status;
}

stoker_status opencv_clahe(const packed_picture *source, const packed_picture *target,
                           double clip_limit, int tile_rows, int tile_columns, stoker_error **error)
{
    return guarded(error, [&] {
        auto equaliser = cv::createCLAHE(clip_limit, cv::Size(tile_columns, tile_rows));
        if (source->channels == 1) {
            equaliser->apply(view(source), view(target));
            return;
        }
        cv::Mat lab, before, after;
        cv::cvtColor(view(source), lab, cv::COLOR_RGB2Lab);
        cv::extractChannel(lab, before, 0);
        equaliser->apply(before, after);
        cv::insertChannel(after, lab, 0);
        cv::cvtColor(lab, view(target), cv::COLOR_Lab2RGB);
    });
}

stoker_status opencv_median(const packed_picture *source, const packed_picture *target, int size,
                            stoker_error **error)
{
    return guarded(error, [&] { cv::medianBlur(view(source), view(target), size); });
}

/* OpenCV's own ellipse is not the same along both axes. */
static cv::Mat footprint_of(footprint shape, int size)
{
    cv::Mat_<uint8_t> inside(size, size);
    const int radius = size / 2;
    for (int y = -radius; y <= radius; y++) {
        for (int x = -radius; x <= radius; x++)
            inside(y + radius, x + radius) =
                shape == FOOTPRINT_SQUARE ||
                (shape == FOOTPRINT_CROSS ? x == 0 || y == 0 : x * x + y * y <= radius * radius);
    }
    return inside;
}

stoker_status opencv_morphology(const packed_picture *source, const packed_picture *target,
                                morphology_operation operation, footprint shape, int size,
                                int iterations, stoker_error **error)
{
    static const int codes[] = {cv::MORPH_ERODE,   cv::MORPH_DILATE,   cv::MORPH_OPEN,
                                cv::MORPH_CLOSE,   cv::MORPH_GRADIENT, cv::MORPH_TOPHAT,
                                cv::MORPH_BLACKHAT};
    return guarded(error, [&] {
        cv::morphologyEx(view(source), view(target), codes[operation], footprint_of(shape, size),
                         cv::Point(-1, -1), iterations);
    });
}

stoker_status opencv_debayer(const packed_picture *source, const packed_picture *target,
                             bayer_pattern pattern, bool edge_aware, stoker_error **error)
{
    /* OpenCV names a pattern by the second and third pixels of its second row. */
    static const int codes[][2] = {{cv::COLOR_BayerBG2RGB, cv::COLOR_BayerBG2RGB_EA},
                                   {cv::COLOR_BayerGB2RGB, cv::COLOR_BayerGB2RGB_EA},
                                   {cv::COLOR_BayerGR2RGB, cv::COLOR_BayerGR2RGB_EA},
                                   {cv::COLOR_BayerRG2RGB, cv::COLOR_BayerRG2RGB_EA}};
    return guarded(
        error, [&] { cv::demosaicing(view(source), view(target), codes[pattern][edge_aware]); });
}
