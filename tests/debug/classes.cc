/* The constructs of C++ that a debugger shows. */
namespace geometry {
inline namespace v2 {
enum class Unit : unsigned char { METRE = 200, INCH };

struct Named {
    const char *name = "shape";
    virtual ~Named() = default;
};

class Shape : public virtual Named {
  public:
    static int made;
    static constexpr long LIMIT = -9;
    explicit Shape(int count) : sides(count) { made++; }
    virtual int area() const { return sides; }

  protected:
    int sides;
};

int Shape::made = 0;

template <typename T, int N> struct Grid : Shape {
    T cells[N] = {};
    Unit unit = Unit::INCH;
    Grid() : Shape(N) {}
    int area() const override {
        T total = 0;
        for (const T &cell : cells) total += cell;
        return total + sides; /* stop */
    }
};
} // namespace v2
} // namespace geometry

using geometry::Grid;

template <typename... Parts> static int count(Parts &&...parts) { return (static_cast<int>(parts) + ...); /* stop */ }

static void check(int size) {
    if (size > 3) throw geometry::Unit::METRE;
}

int main() {
    Grid<short, 3> grid;
    grid.cells[1] = 6;
    const geometry::Shape &shape = grid;
    geometry::Unit Grid<short, 3>::*member = &Grid<short, 3>::unit;
    int offset = 2;
    auto shifted = [&, factor = 3](int x) {
        return x * factor + offset; /* stop */
    };
    int size = shifted(shape.area()) + count(1, 'a');
    try {
        check(size);
    } catch (geometry::Unit caught) {
        return caught == grid.*member; /* stop */
    }
    return 1;
}
/* show: geometry::Shape::made; geometry::Shape::LIMIT; ptype geometry::Shape; ptype grid;  shape */
