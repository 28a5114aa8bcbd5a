// Dehaze one 8-bit binary PPM with auto.onnx. docs/onnx.md explains each step.
//
//     dehaze auto.onnx hazy.ppm clear.ppm

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

struct Planes {
    int count, height, width;
    std::vector<float> values = std::vector<float>(size_t(count) * height * width);

    float& at(int plane, int y, int x) { return values[(size_t(plane) * height + y) * width + x]; }
};

// Rows become `length` long, and are turned into columns. Shrinking takes area means, and
// enlarging is linear.
Planes stretched_and_turned(Planes in, int length) {
    Planes out{in.count, length, in.height};
    const double scale = double(in.width) / length, span = std::max(scale, 1.0);
    for (int x = 0; x < length; ++x) {
        const double start = (x + 0.5) * scale - span / 2;
        for (int tap = std::floor(start); tap < start + span; ++tap) {
            const float weight = (std::min(tap + 1.0, start + span) - std::max(tap + 0.0, start)) / span;
            for (int plane = 0; plane < in.count; ++plane)
                for (int y = 0; y < in.height; ++y)
                    out.at(plane, x, y) += weight * in.at(plane, y, std::clamp(tap, 0, in.width - 1));
        }
    }
    return out;
}

Planes resized(const Planes& in, int height, int width) {
    return stretched_and_turned(stretched_and_turned(in, width), height);
}

Planes planes_of(const Ort::Value& tensor) {
    const auto shape = tensor.GetTensorTypeAndShapeInfo().GetShape();
    Planes planes{int(shape[1]), int(shape[2]), int(shape[3])};
    std::copy_n(tensor.GetTensorData<float>(), planes.values.size(), planes.values.begin());
    return planes;
}

int main(int count, char** arguments) {
    std::ifstream input(count == 4 ? arguments[2] : "", std::ios::binary);
    std::string magic;
    int width = 0, height = 0, white = 0;
    if (!(input >> magic >> width >> height >> white).ignore() || magic != "P6" || white != 255) {
        std::cerr << "usage: dehaze auto.onnx hazy.ppm clear.ppm\n";
        return 1;
    }
    Planes hazy{3, height, width};
    for (int y = 0; y < height; ++y)
        for (int x = 0; x < width; ++x)
            for (int c = 0; c < 3; ++c) hazy.at(c, y, x) = input.get() / 255.f;

    Ort::Env environment;
    Ort::Session session(environment, std::filesystem::path(arguments[1]).c_str(), Ort::SessionOptions());
    Planes small = resized(hazy, 192, 512);
    int64_t shape[] = {1, 3, 192, 512}, partner[] = {0};
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    Ort::Value inputs[] = {
        Ort::Value::CreateTensor(memory, small.values.data(), small.values.size(), shape, 4),
        Ort::Value::CreateTensor(memory, partner, 1, shape, 1),
    };
    const char *input_names[] = {"views", "partner"}, *output_names[] = {"planes", "local_airlight"};
    const auto outputs = session.Run(Ort::RunOptions(), input_names, inputs, 2, output_names, 2);
    Planes k = resized(planes_of(outputs[0]), height, width);
    Planes light = resized(planes_of(outputs[1]), height, width);

    std::ofstream output(arguments[3], std::ios::binary);
    output << "P6\n" << width << ' ' << height << "\n255\n";
    for (int y = 0; y < height; ++y)
        for (int x = 0; x < width; ++x) {
            float shared = k.at(0, y, x);
            for (int c = 0; c < 3; ++c) shared += k.at(1 + c, y, x) * hazy.at(c, y, x);
            for (int c = 0; c < 3; ++c) {
                const float value = hazy.at(c, y, x), airlight = light.at(c, y, x);
                const float t = std::clamp(shared + k.at(4, y, x) * value, 0.05f, 1.f);
                const float most = std::max(value, std::min(0.8f + 0.2f * value, 254 / 255.f));
                const float clear = std::clamp(airlight + (value - airlight) / t, 0.03f * value, most);
                output.put(char(int(clear * 255 + 0.5f)));
            }
        }
}
