// Calls an operation by name: scales each row of a matrix by a vector, and then shows what a bad call gets.
#include <iostream>
#include <vector>

#include "asdops/context.h"
#include "asdops/params/params.h"

int main()
{
    using AsdOps::OpParam::Elewise;
    using Mki::ViewOf;

    const std::vector<float> matrix = {1, 2, 3, 4, 5, 6};
    const std::vector<float> scales = {10, 100, 1000};
    std::vector<float> product(6);

    Mki::Context context;
    const Elewise multiply = {Elewise::ELEWISE_MUL};
    const Mki::Status status = context.Run("ElewiseOperation", multiply, {ViewOf(matrix, {2, 3}), ViewOf(scales, {3})},
                                           {ViewOf(product, {2, 3})});
    if (!status.Ok()) {
        std::cerr << status.ToString() << '\n';
        return 1;
    }
    for (const float value : product) {
        std::cout << value << ' ';
    }

    const Mki::Status refusal = context.Run("ElewiseOperation", multiply, {ViewOf(matrix, {3, 2}), ViewOf(scales, {3})},
                                            {ViewOf(product, {3, 2})});
    std::cout << '\n' << refusal.ToString() << '\n';
}
